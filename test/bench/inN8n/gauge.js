const { PerformanceObserver } = require('node:perf_hooks');

const TICK_MS = 5;
/** Reading the resident size at every tick would take a twentieth of the main thread. */
const TICKS_PER_READING = 5;
const MB = 1024 * 1024;
const BLOCK_BYTES = 512;

/** Watches this process's memory and event loop until the returned function is called. */
exports.startGauge = function () {
	const startRss = process.memoryUsage.rss();
	const startBlocks = process.resourceUsage().fsWrite;
	let peakRss = startRss;
	let blockMs = 0;
	let pauseMs = 0;
	let ticks = 0;
	const startedAt = performance.now();
	let lastTick = startedAt;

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
	const collections = new PerformanceObserver((list) => {
		for (const { startTime, duration } of list.getEntries()) {
			if (startTime >= startedAt) pauseMs = Math.max(pauseMs, duration);
		}
	});
	collections.observe({ type: 'gc' });

	return () => {
		tick();
		readMemory();
		clearInterval(timer);
		collections.disconnect();
		const writtenMb = ((process.resourceUsage().fsWrite - startBlocks) * BLOCK_BYTES) / MB;
		return {
			peakMb: peakRss / MB,
			growthMb: (peakRss - startRss) / MB,
			blockMs,
			pauseMs,
			writtenMb,
		};
	};
};
