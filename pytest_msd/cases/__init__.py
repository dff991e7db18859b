"""What a case is: its frozen records, and the kinds of value that its keys take."""
