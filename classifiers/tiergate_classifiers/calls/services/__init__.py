"""What a call does to a service, whether it is made by a program, a named tool or an HTTP request."""
