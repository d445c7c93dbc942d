"""What would make the judge agree with the rulings more often, with no new calls?"""
