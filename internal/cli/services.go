package cli

import (
	"log/slog"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/calgrid/calgrid/coordinator"
	"github.com/calgrid/calgrid/internal/fault"
	"github.com/calgrid/calgrid/worker"
)

// service annotates a command that runs until it is stopped, and needs time to stop in good order.
const service = "service"

// logFlags shape the log of a service.
type logFlags struct{ format, level string }

func (f *logFlags) add(cmd *cobra.Command) {
	addChoice(cmd, &f.format, "log-format", "text", "form of the log", []string{"text", "json"})
	addChoice(cmd, &f.level, "log-level", "info", "least level to log", []string{"debug", "info", "warn", "error"})
}

func (f *logFlags) logger() *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.level)) // the flag takes only known levels
	options := &slog.HandlerOptions{Level: level}
	if f.format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// listenFlags open a port to other machines.
type listenFlags struct{ listen, advertise, addressFile string }

func (f *listenFlags) add(cmd *cobra.Command, usage string) {
	cmd.Flags().StringVar(&f.listen, "listen", "", usage)
	cmd.Flags().StringVar(&f.advertise, "advertise", "", "the `host:port` at which others reach this process (default: from --listen)")
	cmd.Flags().StringVar(&f.addressFile, "address-file", "", "write that address to this `file`, for --server @FILE")
}

func coordinatorCommand() *cobra.Command {
	var config coordinator.Config
	var port listenFlags
	var log logFlags
	cmd := &cobra.Command{
		Use:   "coordinator --state DIR --listen HOST:PORT",
		Short: "Run a coordinator of a cluster",
		Long: `Run a coordinator, which keeps the sweeps and their results and grants jobs to workers.

With an empty state folder and no --join it founds a cluster, and makes a secret if it has
none. With --join it never founds one. Three coordinators survive the loss of one.`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{service: service},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.State == "" || port.listen == "" {
				return fault.Inputf("a coordinator needs a folder and a port: pass --state DIR --listen HOST:PORT")
			}
			if config.Token, err = tokenText(cmd); err != nil {
				return err
			}
			config.Listen, config.Advertise, config.AddressFile = port.listen, port.advertise, port.addressFile
			config.Logger, config.Notify = log.logger(), notify
			if log.format == "json" {
				config.Notify = func(message string) { config.Logger.Info(message) }
			}
			return coordinator.Run(cmd.Context(), config)
		},
	}
	cmd.Flags().StringVar(&config.State, "state", "", "`folder` for this coordinator's log and blobs")
	port.add(cmd, "the one TLS port, as `host:port`")
	cmd.Flags().StringVar(&config.Join, "join", "", "coordinators of the cluster to join, as `host:port[,host:port…]` or @FILE")
	cmd.Flags().StringVar(&config.MetricsListen, "metrics-listen", "", "serve /metrics, /healthz and /readyz in plain HTTP on this `host:port`")
	addTokenFlag(cmd)
	log.add(cmd)
	return cmd
}

func workerCommand() *cobra.Command {
	var config worker.Config
	var device deviceFlags
	var log logFlags
	var cacheSize string
	cmd := &cobra.Command{
		Use:   "worker --server ADDRS",
		Short: "Compute a cluster's jobs",
		Long: `Compute a cluster's jobs. A worker needs only an address and a token: models and data come
from the coordinators. It may be stopped at any time, and on SIGTERM hands its jobs back.`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{service: service},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if config.Server == "" {
				return errNoServer
			}
			size, err := humanize.ParseBytes(cacheSize)
			if err != nil || size == 0 || size > 1<<62 {
				return fault.Inputf("--cache-size %q will not do: give a size such as 20GB", cacheSize)
			}
			token, err := requireToken(cmd)
			if err != nil {
				return err
			}
			runtime := device.options(cmd)
			config.Device, config.Threads, config.ORTLibrary = runtime.Device, runtime.Threads, runtime.Library
			config.Token, config.CacheBytes, config.Logger = token.Reveal(), int64(size), log.logger()
			return worker.Run(cmd.Context(), config)
		},
	}
	addServerFlag(cmd, &config.Server)
	device.add(cmd)
	log.add(cmd)
	cmd.Flags().StringVar(&config.State, "state", "", "`folder` for cached blobs, which many workers may share (default: in your cache folder)")
	cmd.Flags().StringVar(&cacheSize, "cache-size", "20GB", "the `size` that cached blobs are kept under")
	cmd.Flags().DurationVar(&config.IdleExit, "idle-exit", 0, "exit after this long without work, such as 5m (default: never)")
	return cmd
}
