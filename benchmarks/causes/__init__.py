"""The parts of the study of accounts, whose checker shares no code with the product."""
