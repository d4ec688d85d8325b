package pipeline

import (
	"fmt"

	jsonv2 "github.com/go-json-experiment/json"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/pipeline/job"
)

func marshal(j *job.Job) ([]byte, error) {
	data, err := json.Marshal(j)
	if err != nil {
		return nil, fmt.Errorf("the job cannot be written (%w), so %w", err, ErrUnjudgeable)
	}
	if len(data) > MaxJobBytes {
		return nil, fmt.Errorf("the findings on this request exceed the limit of %d MiB, so %w", MaxJobBytes>>20, ErrUnjudgeable)
	}
	return data, nil
}

// unmarshal reads a job. This build wrote the job, so another try would fail too.
func unmarshal(data []byte) (*job.Job, error) {
	j := new(job.Job)
	err := jsonv2.Unmarshal(data, j, json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false))
	if err != nil {
		return nil, fmt.Errorf("the job cannot be read (%w), so %w", err, ErrUnjudgeable)
	}
	return j, nil
}
