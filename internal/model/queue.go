package model

// event is a rank that is ready to go on, or a message that reaches its receiver's port.
type event struct {
	message
	rank int32 // none, for a message
	link int32 // the receiving end
}

const none = -1

// eventQueue is a binary heap of events by time. It spares the allocation that container/heap makes for each.
type eventQueue []event

func (q *eventQueue) push(e event) {
	*q = append(*q, e)
	events, i := *q, len(*q)-1
	for ; i > 0 && e.time < events[(i-1)/2].time; i = (i - 1) / 2 {
		events[i] = events[(i-1)/2]
	}
	events[i] = e
}

func (q *eventQueue) pop() event {
	events, n := *q, len(*q)-1
	first, last, i := events[0], events[n], 0
	for child := 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n && events[child+1].time < events[child].time {
			child++
		}
		if last.time <= events[child].time {
			break
		}
		events[i] = events[child]
	}
	events[i], *q = last, events[:n]
	return first
}
