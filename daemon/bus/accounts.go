package bus

import "github.com/nats-io/nats-server/v2/server"

// accountName names an account of the embedded server.
type accountName string

const (
	stagesAccount  accountName = "stages"
	intentsAccount accountName = "intents"
	eventsAccount  accountName = "events"
)

// daemonUser returns the user as whom the daemon itself logs in to an account.
func (name accountName) daemonUser() string { return "daemon-" + string(name) }

const inboxes = "_INBOX.>"

// addStagesAccount adds the account of the stage queues, in which the daemon is alone.
func addStagesAccount(settings *server.Options, password string) {
	addAccount(settings, stagesAccount, &server.User{Username: stagesAccount.daemonUser(), Password: password})
}

// addIntentsAccount adds the account in which the daemon answers. Agents reach it from accounts of their own.
func addIntentsAccount(settings *server.Options, password string) {
	daemon := &server.User{
		Username: intentsAccount.daemonUser(),
		Password: password,
		// The server puts a subject of its own in the place of a request's reply, and leads that back to the agent's account alone.
		Permissions: &server.Permissions{Publish: allow("_R_.>"), Subscribe: allow(loginSubjects)},
	}
	addAccount(settings, intentsAccount, daemon)
}

// addEventsAccount adds the account of the public streams.
func addEventsAccount(settings *server.Options, password, subscriberToken string) {
	daemon := &server.User{Username: eventsAccount.daemonUser(), Password: password}
	subscriber := &server.User{
		Username: "subscriber",
		Password: subscriberToken,
		// A subscriber may read the streams and manage consumers, but not change a stream.
		Permissions: &server.Permissions{
			Publish: allow(
				"$JS.API.INFO",
				"$JS.API.STREAM.NAMES",
				"$JS.API.STREAM.LIST",
				"$JS.API.STREAM.INFO.*",
				"$JS.API.STREAM.MSG.GET.*",
				"$JS.API.CONSUMER.>",
				"$JS.ACK.>",
				"$JS.FC.>",
			),
			Subscribe: allow("clearwatch.>", inboxes),
		},
	}
	addAccount(settings, eventsAccount, daemon, subscriber)
}

func addAccount(settings *server.Options, name accountName, users ...*server.User) {
	account := server.NewAccount(string(name))
	settings.Accounts = append(settings.Accounts, account)
	for _, user := range users {
		user.Account = account
		settings.Users = append(settings.Users, user)
	}
}

func allow(subjects ...string) *server.SubjectPermission {
	return &server.SubjectPermission{Allow: subjects}
}
