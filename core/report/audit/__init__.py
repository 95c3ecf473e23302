"""The Clever Hans demo and the audit, in words, figures and sounds."""
