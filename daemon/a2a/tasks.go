package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"
	json "github.com/go-json-experiment/json/v1"

	"github.com/clearwatch/clearwatch/internal/guard"
	"github.com/clearwatch/clearwatch/store"
)

// A task is stored when it is finished, so it has only one version.
const onlyVersion taskstore.TaskVersion = 1

const (
	defaultPageSize = 50
	maxPageSize     = 100
)

// taskStore keeps the library's tasks in the store.
type taskStore struct{ store *store.Store }

func (t taskStore) Create(ctx context.Context, task *a2a.Task) (taskstore.TaskVersion, error) {
	body, err := json.Marshal(task)
	if err != nil {
		return taskstore.TaskVersionMissing, err
	}
	finishedAt := time.Now()
	if task.Status.Timestamp != nil {
		finishedAt = *task.Status.Timestamp
	}
	return onlyVersion, t.store.AddTask(store.Task{
		ID:        string(task.ID),
		ContextID: task.ContextID,
		State:     string(task.Status.State),
		Agent:     guard.ScopeOf(ctx).Agent,
		At:        finishedAt,
		Body:      body,
	})
}

func (taskStore) Update(context.Context, *taskstore.UpdateRequest) (taskstore.TaskVersion, error) {
	return taskstore.TaskVersionMissing, fmt.Errorf("the task is finished: %w", a2a.ErrUnsupportedOperation)
}

func (t taskStore) Get(ctx context.Context, id a2a.TaskID) (*taskstore.StoredTask, error) {
	task, err := t.store.Task(string(id))
	if errors.Is(err, store.ErrNotFound) || err == nil && !mayRead(ctx, task) {
		return nil, a2a.ErrTaskNotFound
	}
	if err != nil {
		return nil, err
	}
	stored := &taskstore.StoredTask{Version: onlyVersion}
	return stored, json.Unmarshal(task.Body, &stored.Task)
}

// List goes newest first. A page's token is the id of its last task.
func (t taskStore) List(ctx context.Context, query *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	page := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, PageSize: cmp.Or(query.PageSize, defaultPageSize)}
	if page.PageSize < 1 || page.PageSize > maxPageSize {
		return nil, fmt.Errorf("pageSize must be from 1 to %d: %w", maxPageSize, a2a.ErrInvalidParams)
	}
	tasks, err := t.store.Tasks()
	if err != nil {
		return nil, err
	}
	tasks = slices.DeleteFunc(tasks, func(task store.Task) bool { return !mayRead(ctx, task) || !matches(query, task) })
	page.TotalSize = len(tasks)
	for _, task := range tasks {
		isOnEarlierPage := query.PageToken != "" && task.ID >= query.PageToken
		if isOnEarlierPage {
			continue
		}
		if len(page.Tasks) == page.PageSize {
			page.NextPageToken = string(page.Tasks[page.PageSize-1].ID)
			break
		}
		stored, err := t.Get(ctx, a2a.TaskID(task.ID))
		if errors.Is(err, a2a.ErrTaskNotFound) {
			// The store has dropped this task since it was listed.
			continue
		}
		if err != nil {
			return nil, err
		}
		if !query.IncludeArtifacts {
			stored.Task.Artifacts = nil
		}
		page.Tasks = append(page.Tasks, stored.Task)
	}
	return page, nil
}

// mayRead keeps an agent that has only some wallets to its own tasks.
func mayRead(ctx context.Context, task store.Task) bool {
	scope := guard.ScopeOf(ctx)
	return !scope.IsLimited() || task.Agent == scope.Agent
}

// matches reports whether a task passes all of a query's filters.
func matches(query *a2a.ListTasksRequest, task store.Task) bool {
	isInContext := query.ContextID == "" || task.ContextID == query.ContextID
	isInState := query.Status == a2a.TaskStateUnspecified || task.State == string(query.Status)
	isRecentEnough := query.StatusTimestampAfter == nil || !task.At.Before(*query.StatusTimestampAfter)
	return isInContext && isInState && isRecentEnough
}
