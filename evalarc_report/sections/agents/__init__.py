"""Which of several agents is best, and is the agent getting worse?"""
