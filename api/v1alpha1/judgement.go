package v1alpha1

// Judgement is what the judge has read from the counters during a release. The worker writes it every few seconds during
// a judge step, and otherwise at least once a minute while there are requests.
type Judgement struct {
	// Release is the ID of the release.
	Release string `json:"release"`
	// Attempt is 1, or 2 once the canary's pods have been replaced. The counts and the evidence begin again then.
	Attempt int32 `json:"attempt"`
	// Checkpoint counts the writes of this record. A worker that finds another number than it expects drops what it has
	// counted since, so that no request counts twice.
	Checkpoint int64 `json:"checkpoint"`
	// Source says whose counters are read.
	// +optional
	Source string `json:"source,omitempty"`
	// NotWatched says why no counters are read, if none are. The tripwire cannot abort the release then.
	// +optional
	NotWatched string `json:"notWatched,omitempty"`
	// Notes say which requests the counts miss, and which they include although only one side gets them.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Notes []string `json:"notes,omitempty"`
	// Errors counts the requests of both sides since the canary first had a weight, and those that have failed.
	// +optional
	Errors Counts `json:"errors,omitzero"`
	// Looked is true once the counters have been read a few seconds after the proxies first confirmed a weight.
	// +optional
	Looked bool `json:"looked,omitempty"`
	// Tripwire is the tripwire's evidence.
	// +optional
	Tripwire Signal `json:"tripwire,omitzero"`
	// Against is the evidence that the canary is worse, from the first judge step on.
	// +kubebuilder:validation:MaxItems=18
	// +listType=atomic
	// +optional
	Against []Signal `json:"against,omitempty"`
	// Round is the evidence that the canary is fine, in the current or last judge step.
	// +optional
	Round *Round `json:"round,omitempty"`
	// Verdict is the latest verdict.
	// +optional
	Verdict *JudgeVerdict `json:"verdict,omitempty"`
}

// Counts has the requests of both sides.
type Counts struct {
	// Canary counts the canary's requests.
	Canary Count `json:"canary"`
	// Stable counts the stable side's requests.
	Stable Count `json:"stable"`
}

// Count has the requests of one side.
type Count struct {
	// Requests is how many have finished.
	Requests int64 `json:"requests"`
	// Bad is how many of those have failed or, for a latency signal, were slower than its bound.
	Bad int64 `json:"bad"`
}

// SignalKind says what makes a request bad.
type SignalKind string

// The values of SignalKind.
const (
	SignalErrors     SignalKind = "Errors"
	SignalLatency    SignalKind = "Latency"
	SignalUnfinished SignalKind = "Unfinished"
)

// Signal is the evidence about one way in which requests can go badly.
type Signal struct {
	// Kind is Errors, Latency, or Unfinished for requests that never end.
	// +optional
	Kind SignalKind `json:"kind,omitempty"`
	// BoundMillis is the duration, in milliseconds, above which a request is slow.
	// +optional
	BoundMillis int64 `json:"boundMillis,omitempty"`
	// Counts are the requests behind the evidence. For evidence against the canary, they are those since it last looked fine.
	// +optional
	Counts Counts `json:"counts,omitzero"`
	// Windows is how many groups of requests have been weighed.
	// +optional
	Windows int64 `json:"windows,omitempty"`
	// LogEvidence is the natural logarithm of the evidence, for each size of difference that the judge looks for.
	// +kubebuilder:validation:MaxItems=4
	// +listType=atomic
	// +optional
	LogEvidence []float64 `json:"logEvidence,omitempty"`
}

// Round is one judge step, or the judging of pods that have been replaced.
type Round struct {
	// Step is the number of the release's step.
	Step int32 `json:"step"`
	// Stage is the release's stage.
	Stage Stage `json:"stage"`
	// ElapsedMillis is how long a worker has been judging it.
	ElapsedMillis int64 `json:"elapsedMillis"`
	// For is the evidence that the canary is fine.
	// +kubebuilder:validation:MaxItems=18
	// +listType=atomic
	// +optional
	For []Signal `json:"for,omitempty"`
}

// JudgeResult is what the judge has found.
type JudgeResult string

// The values of JudgeResult.
const (
	// JudgePassed: the canary is fine, and the step may end.
	JudgePassed JudgeResult = "Passed"
	// JudgeUndecided: the step's time is up, and the evidence is not enough either way.
	JudgeUndecided JudgeResult = "Undecided"
	// JudgeBothFail: both sides have kept failing, long past the step's time.
	JudgeBothFail JudgeResult = "BothFail"
	// JudgeWorse: the canary is worse than the stable side.
	JudgeWorse JudgeResult = "Worse"
	// JudgeTripped: the canary fails far more often than the stable side.
	JudgeTripped JudgeResult = "Tripped"
)

// Against reports whether a result ends the attempt, whatever the step.
func (r JudgeResult) Against() bool { return r == JudgeWorse || r == JudgeTripped }

// JudgeVerdict is a result, with the counts that it rests on.
type JudgeVerdict struct {
	// Result is Passed, Undecided, BothFail, Worse or Tripped.
	Result JudgeResult `json:"result"`
	// Step is the number of the step at which it was reached.
	Step int32 `json:"step"`
	// Stage is the stage at which it was reached.
	Stage Stage `json:"stage"`
	// Message gives the counts.
	Message string `json:"message"`
}

// MaxVerdicts is how many verdicts a release keeps.
const MaxVerdicts = 16

// Restart is the record of the judge's first verdict against a canary, after which its pods are replaced once.
type Restart struct {
	// Weight is what the canary had then, and gets again with its new pods.
	Weight int32 `json:"weight"`
}

// Attempt is 1, or 2 once the judge has had the canary's pods replaced.
func (r *Release) Attempt() int32 {
	if r.Restart != nil {
		return 2
	}
	return 1
}

// CurrentJudgement returns the judgement of the current or last release's latest attempt, or nil if there is none yet.
func (s *RolloutStatus) CurrentJudgement() *Judgement {
	if j := s.Judgement; j != nil && s.Release != nil && j.Release == s.Release.ID && j.Attempt == s.Release.Attempt() {
		return j
	}
	return nil
}

// VerdictAgainst returns the verdict that ends the release's current attempt, or nil.
func (s *RolloutStatus) VerdictAgainst() *JudgeVerdict {
	if j := s.CurrentJudgement(); j != nil && j.Verdict != nil && j.Verdict.Result.Against() {
		return j.Verdict
	}
	return nil
}

// StageVerdict returns the verdict that was reached at the release's current step and stage, or nil.
func (s *RolloutStatus) StageVerdict() *JudgeVerdict {
	if j := s.CurrentJudgement(); j != nil && j.Verdict != nil && j.Verdict.Step == s.Release.Step && j.Verdict.Stage == s.Release.Stage {
		return j.Verdict
	}
	return nil
}

// Undecided reports whether the time of the release's current judge step is up, with no verdict for or against the canary.
func (s *RolloutStatus) Undecided() bool {
	v := s.StageVerdict()
	return v != nil && (v.Result == JudgeUndecided || v.Result == JudgeBothFail)
}
