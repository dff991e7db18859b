"""The rules, one to a module. `rule` says what a rule is, and `table` lists them."""
