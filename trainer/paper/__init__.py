"""The experiments of the paper's section 5: its comparison models, tables and figures."""
