"""Results as text, pages and figures."""
