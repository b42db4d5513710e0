"""The inventory as a spreadsheet: text to rows, rows to a plan, the plan to the database, and back out."""
