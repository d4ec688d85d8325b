package a2a

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv/taskstore"

	"github.com/clearwatch/clearwatch/store"
)

// A task is stored when it is finished, so it has only one version.
const onlyVersion taskstore.TaskVersion = 1

// tasks keeps the library's tasks in the store.
type tasks struct{ store *store.Store }

func (t tasks) Create(_ context.Context, task *a2a.Task) (taskstore.TaskVersion, error) {
	body, err := json.Marshal(task)
	if err != nil {
		return taskstore.TaskVersionMissing, err
	}
	at := *cmp.Or(task.Status.Timestamp, new(time.Now()))
	return onlyVersion, t.store.AddTask(store.Task{ID: string(task.ID), ContextID: task.ContextID, State: string(task.Status.State), At: at, Body: body})
}

func (tasks) Update(context.Context, *taskstore.UpdateRequest) (taskstore.TaskVersion, error) {
	return taskstore.TaskVersionMissing, fmt.Errorf("the task is finished: %w", a2a.ErrUnsupportedOperation)
}

func (t tasks) Get(_ context.Context, id a2a.TaskID) (*taskstore.StoredTask, error) {
	body, err := t.store.Task(string(id))
	if errors.Is(err, store.ErrNotFound) {
		return nil, a2a.ErrTaskNotFound
	}
	if err != nil {
		return nil, err
	}
	stored := &taskstore.StoredTask{Version: onlyVersion}
	return stored, json.Unmarshal(body, &stored.Task)
}

// List goes newest first. A page's token is the id of its last task.
func (t tasks) List(ctx context.Context, query *a2a.ListTasksRequest) (*a2a.ListTasksResponse, error) {
	const usualPage, largestPage = 50, 100
	page := &a2a.ListTasksResponse{Tasks: []*a2a.Task{}, PageSize: cmp.Or(query.PageSize, usualPage)}
	if page.PageSize < 1 || page.PageSize > largestPage {
		return nil, fmt.Errorf("pageSize must be from 1 to %d: %w", largestPage, a2a.ErrInvalidParams)
	}
	all, err := t.store.Tasks()
	if err != nil {
		return nil, err
	}
	for _, task := range all {
		if query.ContextID != "" && task.ContextID != query.ContextID ||
			query.Status != a2a.TaskStateUnspecified && task.State != string(query.Status) ||
			query.StatusTimestampAfter != nil && task.At.Before(*query.StatusTimestampAfter) {
			continue
		}
		if page.TotalSize++; query.PageToken != "" && task.ID >= query.PageToken {
			continue
		}
		if len(page.Tasks) == page.PageSize {
			page.NextPageToken = string(page.Tasks[page.PageSize-1].ID)
			continue
		}
		stored, err := t.Get(ctx, a2a.TaskID(task.ID))
		if errors.Is(err, a2a.ErrTaskNotFound) { // dropped in the meantime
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
