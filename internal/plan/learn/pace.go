package learn

// pace holds the settings that say how soon and how fast a team learns.
var pace = struct {
	firstCalls, firstWork int     // before the first meeting; work is in short calls between two cores
	leastPause            int     // calls between the meetings of a team that tries nothing
	budgetShare           float64 // of the program's time, for learning in all, beside a part of what it has gained
	meetingShare          float64 // of that time, for the meetings of a team that tries nothing
	shortWindows          bool
}{firstCalls: 32, firstWork: 1024, leastPause: 64, budgetShare: 0.01, meetingShare: 0.002}

// Hurry makes teams meet and switch every few calls whatever that costs, so that a short test reaches all
// stages. No job may be running, now or when it is undone.
func Hurry() (undo func()) {
	usual := pace
	pace.firstCalls, pace.firstWork, pace.leastPause, pace.budgetShare, pace.meetingShare, pace.shortWindows = 3, 0, 4, 1e6, 1e6, true
	return func() { pace = usual }
}
