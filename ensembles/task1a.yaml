# Which trials may be members: all, or those of the search alone.
pool: all
pool_size: 15
# best, all, top-5, power-set (the paper's), bagged-power-set, greedy or bagged-greedy.
method: greedy
calibrate: true
threshold: true
