"""PowerShell and cmd. Their commands are put as the Unix programs that do the same, which the table describes."""
