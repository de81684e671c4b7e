"""The terminal summary, tables, figures and web page. They display results and compute none."""
