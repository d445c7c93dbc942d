"""What do each judge's calls cost?"""
