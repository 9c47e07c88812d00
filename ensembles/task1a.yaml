# Which trials may be members: all, or those of the search alone.
pool: all
pool_size: 15
# best, all, top-5, power-set (the paper's), bagged-power-set, greedy or bagged-greedy.
method: greedy
# With calibration, which every method but power-set has unless calibrate says otherwise.
threshold: true
