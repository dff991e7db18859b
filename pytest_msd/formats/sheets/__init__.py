"""The cells of a workbook. calamine reads them, and these modules add what it does not tell."""
