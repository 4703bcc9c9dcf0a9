// Runs the OpenTelemetry Collector's OTLP/HTTP receiver at the given address, and prints each span
// that it accepts as a line of JSON.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
)

var output sync.Mutex

func show(_ context.Context, traces ptrace.Traces) error {
	output.Lock()
	defer output.Unlock()
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				check(json.NewEncoder(os.Stdout).Encode(map[string]any{
					"resource":   resource.Resource().Attributes().AsRaw(),
					"trace":      span.TraceID().String(),
					"id":         span.SpanID().String(),
					"parent":     span.ParentSpanID().String(),
					"name":       span.Name(),
					"kind":       span.Kind().String(),
					"status":     span.Status().Code().String(),
					"start":      uint64(span.StartTimestamp()),
					"end":        uint64(span.EndTimestamp()),
					"attributes": span.Attributes().AsRaw(),
				}))
			}
		}
	}
	return nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	factory, ctx := otlpreceiver.NewFactory(), context.Background()
	config := factory.CreateDefaultConfig()
	check(confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": os.Args[1]}).Unmarshal(config))
	settings := receiver.Settings{
		ID:                component.NewID(factory.Type()),
		TelemetrySettings: componenttest.NewNopTelemetrySettings(),
	}
	next, err := consumer.NewTraces(show)
	check(err)
	running, err := factory.CreateTraces(ctx, settings, config, next)
	check(err)
	check(running.Start(ctx, componenttest.NewNopHost()))
	select {}
}
