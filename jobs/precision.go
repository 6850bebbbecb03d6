package jobs

// PrecisionRow sets a reduced precision against fp32 on a sample of one set: a row of precision.csv.
type PrecisionRow struct {
	Set
	Precision string `json:"precision"`
	// PrecisionScores is nil if a job has no result.
	*PrecisionScores
}

// PrecisionScores are the figures of a [PrecisionRow], all of uncalibrated predictions.
// A change is from fp32 to the reduced precision, and SE is the standard error of a mean change.
type PrecisionScores struct {
	// N counts the sample's rows, or its words for a tagger.
	N int `json:"n"`
	// ChangedPredictions is a share of N.
	ChangedPredictions float64 `json:"changed_predictions"`
	// ProbabilityChange is the mean over rows of the largest absolute change in any class's probability.
	ProbabilityChange    float64 `json:"probability_change"`
	ProbabilityChangeSE  float64 `json:"probability_change_se"`
	MaxProbabilityChange float64 `json:"max_probability_change"`
	// ConfidenceChange is the mean signed change in the top probability.
	ConfidenceChange   float64 `json:"confidence_change"`
	ConfidenceChangeSE float64 `json:"confidence_change_se"`
	Accuracy           float64 `json:"accuracy"`
	AccuracyFP32       float64 `json:"accuracy_fp32"`
	AccuracyChangeSE   float64 `json:"accuracy_change_se"`
	ECE                float64 `json:"ece"`
	ECEFP32            float64 `json:"ece_fp32"`
}
