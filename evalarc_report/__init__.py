"""Can I trust my LLM judge?"""
