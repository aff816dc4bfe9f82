const TICK_MS = 5;
/** Reading the resident size at every tick would take a twentieth of the main thread. */
const TICKS_PER_READING = 5;
const MB = 1024 * 1024;

/** Watches this process's memory and event loop until the returned function is called. */
exports.startGauge = function () {
	const startRss = process.memoryUsage.rss();
	let peakRss = startRss;
	let blockMs = 0;
	let ticks = 0;
	let lastTick = performance.now();

	function readMemory() {
		peakRss = Math.max(peakRss, process.memoryUsage.rss());
	}

	function tick() {
		const now = performance.now();
		blockMs = Math.max(blockMs, now - lastTick - TICK_MS);
		if (++ticks % TICKS_PER_READING === 0) readMemory();
		lastTick = now;
	}
	const timer = setInterval(tick, TICK_MS).unref();

	return () => {
		tick();
		readMemory();
		clearInterval(timer);
		return { peakMb: peakRss / MB, growthMb: (peakRss - startRss) / MB, blockMs };
	};
};
