package runtimes

// A Daemon is a server that stays behind, and does the work of later runs of its client.
type Daemon struct {
	Name string
	// Without says how to run the work without it.
	Without string

	// server and client match command lines.
	server, client pattern
}

// Daemons holds those that are known.
var Daemons = []*Daemon{
	{"pm2", "start the program with pm2-runtime", re(`^PM2 v\S+: God`), re(`(^|[ /])pm2 `)},
	{"Gradle", "pass --no-daemon", re(`daemon\.bootstrap\.GradleDaemon`), re(`appname=gradle`)},
	{"mvnd", "run mvn", re(`mvndaemon\.mvnd\.common\.MavenDaemon`), re(`(^|/)mvnd `)},
}

// IsServer reports whether a command line is that of the daemon.
func (d *Daemon) IsServer(commandLine string) bool { return d.server().MatchString(commandLine) }

// IsClient reports whether a command line is that of its client.
func (d *Daemon) IsClient(commandLine string) bool { return d.client().MatchString(commandLine) }
