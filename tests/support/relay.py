"""A TCP relay to a test's own server, which breaks the connection part of the way."""

import contextlib
import selectors
import socket
import socketserver
import threading


class Relay(socketserver.ThreadingTCPServer):
    """Counts the bytes sent to the server. At `break_at`, it calls `on_break` and hangs up."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Pump)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.port, self.sent, self.break_at, self.on_break = port, 0, None, lambda: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Pump(socketserver.BaseRequestHandler):
    def handle(self):
        relay = self.server
        with (
            contextlib.suppress(ConnectionError),
            socket.create_connection(("127.0.0.1", relay.port)) as server,
            selectors.DefaultSelector() as selector,
        ):
            selector.register(self.request, selectors.EVENT_READ, server)
            selector.register(server, selectors.EVENT_READ, self.request)
            while data := (ready := selector.select()[0][0]).fileobj.recv(1 << 16):
                ready.data.sendall(data)
                relay.sent += len(data) * (ready.data is server)
                if relay.break_at and relay.sent >= relay.break_at:
                    relay.break_at = None
                    relay.on_break()
                    return
