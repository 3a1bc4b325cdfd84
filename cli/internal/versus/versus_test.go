package versus

import "testing"

func TestARatioSurvivesAChangeOfTheMachinesState(t *testing.T) {
	// All is three times as slow from the middle of the third round.
	rival, own := []float64{2, 2, 2, 6, 6}, []float64{1, 1, 3, 3, 3}
	if got := Ratio(rival, own); got != "2.00x" {
		t.Errorf("the ratio is %s, want 2.00x", got)
	}
}
