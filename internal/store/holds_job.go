package store

// jobFollowHold puts a lane's queues to sleep or wakes them, once a hold is placed or lifted.
const jobFollowHold JobKind = "follow_hold"

func init() { jobSteps[jobFollowHold] = followHold }
