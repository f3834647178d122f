"""The workflows that users call: each joins the fits, the analysis and the report."""
