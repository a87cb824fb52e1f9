"""One SELECT that scores a table."""
