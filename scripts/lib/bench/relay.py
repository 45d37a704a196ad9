"""A slow network on loopback."""

import asyncio
import threading
import time


class Relay:
    """Passes TCP on to a port, counts the bytes that come back, and makes each round trip take `latency` seconds."""

    def __init__(self, target: int, latency: float = 0) -> None:
        self.target = target
        self.latency = latency
        self.downloaded = 0
        loop = asyncio.new_event_loop()
        self.server = loop.run_until_complete(asyncio.start_server(self.serve, "127.0.0.1", 0))
        self.port: int = self.server.sockets[0].getsockname()[1]
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def serve(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        await asyncio.sleep(self.latency)  # TCP's own handshake.
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self.target)
        await asyncio.gather(self.carry(from_client, to_server, False), self.carry(from_server, to_client, True))

    async def carry(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter, counted: bool) -> None:
        in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def deliver() -> None:
            while True:
                arrival, data = await in_flight.get()
                await asyncio.sleep(arrival - time.monotonic())
                if not data or sink.is_closing():
                    return sink.close()
                sink.write(data)

        delivery = asyncio.create_task(deliver())
        try:
            while data := await source.read(1 << 18):
                self.downloaded += len(data) if counted else 0
                in_flight.put_nowait((time.monotonic() + self.latency / 2, data))
        except ConnectionError:
            pass  # The same as the end of the stream.
        in_flight.put_nowait((time.monotonic() + self.latency / 2, b""))
        await delivery
