package core

import "github.com/signalbox-router/signalbox/internal/endpoint"

// Listener holds the settings of the connections that one listener accepts.
type Listener struct {
	endpoint.Options
	Name                        string // by which a reload finds it; empty if it follows none
	Label                       string // the name that link routes and auto links know it by
	IsContainer                 bool   // its peers may serve those
	KeepsTraceIn, KeepsTraceOut bool   // the annotations of a message's route, from and to its clients
	LinkCapacity                int
	Mechanisms                  []Mechanism
	TLS, WebSocket              bool
}
