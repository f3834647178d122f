from scoremodels.cli import main

main()
