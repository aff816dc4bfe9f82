import type { Lab } from './Lab';

export interface Measurement {
	seconds: number;
	/** The process's largest resident size, and how far that lies above its size at the start. */
	peakMb?: number;
	growthMb?: number;
	/** What a garbage collection at the end leaves of that growth, in the heap and in buffers. */
	keptMb?: number;
	/** The longest time for which its event loop did not turn, n8n's own work included. */
	blockMs?: number;
	/** The longest pause of its garbage collector. */
	pauseMs?: number;
	/** What it wrote to disk, its database included. */
	writtenMb?: number;
	/** Connections to the mail servers. */
	signIns?: number;
}

export interface Contender {
	name: string;
	peer?: boolean;
	/** A slow peer does only this share of the work, and its time is scaled up. */
	share?: number;
	/** Times the row's `size`. */
	times?: number;
	measure(lab: Lab, size: number): Promise<Measurement>;
}

export interface Target {
	text: string;
	/** Gets the medians by contender. */
	value(medians: Record<string, Measurement>): number;
	isMet(value: number): boolean;
}

export interface Row {
	name: string;
	/** `#` stands for the size. */
	title: string;
	/** Mails or items at scale 1. */
	size: number;
	/** Restarts n8n for each measurement, as a process keeps the memory that it once had. */
	freshProcess?: boolean;
	contenders: Contender[];
	targets?: Target[];
}

/** Against the fastest of the peers named. */
export function timesAsFast(factor: number, ours: string, ...peers: string[]): Target {
	return {
		text: `${ours}: at least ${factor}x as fast as ${peers.join(' or ')}`,
		value: (all) => Math.min(...peers.map((peer) => all[peer].seconds)) / all[ours].seconds,
		isMet: (value) => value >= factor,
	};
}

export function within(
	factor: number,
	ours: string,
	other: string,
	figure: keyof Measurement = 'seconds',
): Target {
	return {
		text: `${ours}: at most ${factor}x the ${FIGURES[figure]} of ${other}`,
		value: (all) => all[ours][figure]! / all[other][figure]!,
		isMet: (value) => value <= factor,
	};
}

export function atMost(limit: number, figure: keyof Measurement, ours: string): Target {
	return {
		text: `${ours}: ${FIGURES[figure]} at most ${limit}`,
		value: (all) => all[ours][figure]!,
		isMet: (value) => value <= limit,
	};
}

export const FIGURES = {
	seconds: 'seconds',
	peakMb: 'peak MB',
	growthMb: 'growth MB',
	keptMb: 'kept MB',
	blockMs: 'longest block ms',
	pauseMs: 'longest GC ms',
	writtenMb: 'written MB',
	signIns: 'sign-ins',
} satisfies Record<keyof Measurement, string>;
