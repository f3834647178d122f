"""What feedback to a learner rests on: which words were read, and the evidence about each phone."""
