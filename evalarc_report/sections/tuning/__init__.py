"""Is the rubric that `tune` wrote better than the old one?"""
