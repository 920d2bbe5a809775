"""What a rule base computes."""
