"""Prophet's first experiment, replayed on recorded results: whose selection holds the most errors?"""
