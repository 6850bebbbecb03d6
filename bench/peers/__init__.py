"""The scripts that run.py times calgrid against, each a process of its own."""
