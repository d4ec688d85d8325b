package console

import (
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/request"
	"github.com/clearwatch/clearwatch/verdict"
)

// alertRow is an alert in a list, with what has become of its verdict.
type alertRow struct {
	verdict.Alert
	// State is zero if it has no verdict, or nothing has become of that.
	State badge
}

// Badge is grey once the alert is closed, so that one whose cause has ended does not look like an alarm.
func (a alertRow) Badge() badge {
	switch {
	case !a.ResolvedAt.IsZero():
		return badge{Word: "over"}
	case !a.IsOpen():
		return badge{Word: string(a.Severity)}
	default:
		return badgeOf(a.Severity)
	}
}

func (c *Console) showAlerts(r pageRequest) error {
	return showList(c, r, listKind[alertRow]{
		name:  alertsPage,
		title: "Alerts",
		filters: []field{
			{Name: "severity", Label: "Severity", Options: optionsOf(verdict.AlertSeverities)},
			{Name: "code", Label: "Code", Hint: "watcher-blind"},
			{Name: "open", Label: "State", Options: []option{{Value: "true", Label: "open"}}},
			{Name: "stopped", Label: "About", Options: []option{
				{Value: "false", Label: "what has happened"},
				{Value: "true", Label: "what was stopped"},
			}},
		},
		find: func(query []byte) (verdict.Page[alertRow], error) {
			filter, err := request.ParseAlertFilter(query, c.Service.Context(r.Context()))
			if err != nil {
				return verdict.Page[alertRow]{}, err
			}
			return c.findAlerts(filter)
		},
	})
}

func (c *Console) findAlerts(filter verdict.AlertFilter) (verdict.Page[alertRow], error) {
	found, err := c.Store.Alerts(filter)
	rows := verdict.Page[alertRow]{Next: found.Next}
	if err != nil {
		return rows, err
	}
	for _, record := range found.Items {
		row, err := c.alertRowOf(record)
		if err != nil {
			return rows, err
		}
		rows.Items = append(rows.Items, row)
	}
	return rows, nil
}

func (c *Console) alertRowOf(record json.RawMessage) (alertRow, error) {
	var row alertRow
	if err := json.Unmarshal(record, &row.Alert); err != nil || row.VerdictID == "" {
		return row, err
	}
	status, err := c.Service.Status(row.VerdictID)
	row.State = stateBadge(status, false)
	// Before something that has happened, the word reject would read as if it had been stopped.
	for _, decision := range verdict.Decisions {
		row.Message = strings.TrimPrefix(row.Message, string(decision)+": ")
	}
	if status.Present != verdict.IsWaiting && verdict.AsksForApproval(row.Remedy) {
		row.Remedy = ""
	}
	return row, err
}

func (c *Console) acknowledge(r pageRequest) error {
	if _, err := c.Service.Acknowledge([]string{r.PathValue("id")}); err != nil {
		return err
	}
	r.redirectBack()
	return nil
}
