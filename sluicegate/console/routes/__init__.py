"""The admin API's handlers. Each takes a `Visit`, and reaches only its operator's tenants."""
