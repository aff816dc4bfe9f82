const TICK_MS = 5;
const MB = 1024 * 1024;

/** Watches this process's memory and event loop until the returned function is called. */
exports.startGauge = function () {
	const startRss = process.memoryUsage.rss();
	let peakRss = startRss;
	let blockMs = 0;
	let lastTick = performance.now();

	function tick() {
		const now = performance.now();
		blockMs = Math.max(blockMs, now - lastTick - TICK_MS);
		peakRss = Math.max(peakRss, process.memoryUsage.rss());
		lastTick = now;
	}
	const timer = setInterval(tick, TICK_MS).unref();

	return () => {
		tick();
		clearInterval(timer);
		return { peakMb: peakRss / MB, growthMb: (peakRss - startRss) / MB, blockMs };
	};
};
