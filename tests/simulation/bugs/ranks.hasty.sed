# The first rank to succeed speaks for all.
s/end <= placement->end/(end <= placement->end || placement->end == FC_RANK_SUCCEEDED)/
