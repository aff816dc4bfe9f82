import {
	type CronExpression,
	type ITriggerFunctions,
	toCronExpression,
	type TriggerTime,
} from 'n8n-workflow';

import { MailError } from '../mail/errors';
import { removesMail } from '../mail/mailbox/mailbox';
import type { ParseOptions } from '../mail/message';
import type { TriggerSettings } from '../mail/trigger/triggerSettings';
import { refuseEmptyFilters } from '../shared/emailItem/readFilter';
import { readAction, readReceiveSettings } from '../shared/emailItem/settings';
import { readFolder, readNamedFolder } from '../shared/parameters/folderField';
import {
	type GetParameter,
	readChoice,
	readDate,
	readNumber,
} from '../shared/parameters/readValue';
import { readAddedFields } from './addedFields';

/** What an interval of 0 means. */
const SHORTEST_INTERVAL_MS = 500;

export interface TriggerParameters {
	settings: TriggerSettings;
	folder: string;
	schedule: CronExpression[];
	trace: boolean;
	parse: ParseOptions;
}

function invalid(message: string, advice: string): MailError {
	return new MailError('INVALID_SETTING', message, { advice });
}

function readCount(value: unknown, label: string, fallback: number, max: number): number {
	const count = readNumber(value, label, fallback, 1);
	if (Number.isInteger(count) && count <= max) return count;
	throw invalid(`'${label}' cannot be ${count}`, `Enter a whole number from 1 to ${max}.`);
}

function readStart(get: GetParameter, timezone: string): TriggerSettings['startFrom'] {
	const start = readChoice(get('startFrom', 'now'), 'Start From', ['now', 'beginning', 'date']);
	const date = start === 'date' ? readDate(get('startDate', ''), 'Start Date', timezone) : start;
	if (date) return date;
	throw invalid("'Start Date' is empty", "Choose a date, or change 'Start From'.");
}

function readSchedule(get: GetParameter): CronExpression[] {
	const { item = [] } = get('pollTimes', {}) as { item?: TriggerTime[] };
	if (item.length > 0) return item.map((time) => toCronExpression(time));
	throw invalid("'Poll Times' is empty", "Add a time, or set 'Mode' to Real Time.");
}

/** Moved mail would get a new UID there, and arrive again without end. */
function refuseWatchedFolder(folder: string, target: string | undefined, label: string): void {
	if (target !== folder) return;
	throw invalid(`'${label}' is the folder that the trigger watches`, 'Choose another folder.');
}

/** Throws for a bad value before anything connects. */
export function readTriggerParameters(host: ITriggerFunctions): TriggerParameters {
	const get: GetParameter = (name, fallback) => host.getNodeParameter(name, fallback);
	const timezone = host.getTimezone();
	const receive = readReceiveSettings(get, timezone);
	const options = get('options', {}) as Record<string, unknown>;
	// Only executions use these, but a bad name should stop the publishing.
	readAddedFields(options);
	const inRealTime = readChoice(get('mode', ''), 'Mode', ['realTime', 'schedule']) === 'realTime';
	const pollInterval = readNumber(options.pollInterval, 'Poll Interval', 60) * 1000;
	const folder = readNamedFolder(get('folder', 'INBOX'), 'Folder');
	const afterSuccess = readAction(get, 'afterSuccess');
	if (afterSuccess && removesMail(afterSuccess)) refuseEmptyFilters(host.getNode(), get);
	const errorFolder = readFolder(options.errorFolder) || undefined;
	if (afterSuccess?.type === 'move') refuseWatchedFolder(folder, afterSuccess.folder, 'Move To');
	refuseWatchedFolder(folder, errorFolder, 'Error Folder');
	return {
		folder,
		schedule: inRealTime ? [] : readSchedule(get),
		trace: receive.trace,
		parse: receive.parse,
		settings: {
			pollIntervalMs: inRealTime ? Math.max(pollInterval, SHORTEST_INTERVAL_MS) : undefined,
			startFrom: readStart(get, timezone),
			filter: receive.filter,
			charset: receive.parse,
			maxMessageBytes: receive.maxBytes,
			afterSuccess,
			deleteUnreadable: receive.onUnreadable === 'delete',
			errorFolder,
			batchSize: readCount(options.batchSize, 'Batch Size', 1, 10_000),
			concurrency: readCount(options.concurrency, 'Concurrency', 1, 100),
			flushLatencyMs: readNumber(options.flushLatency, 'Flush Latency', 0) * 1000,
			maxPerInterval:
				Math.ceil(readNumber(options.maxPerInterval, 'Max Emails per Interval', 0)) || Infinity,
			maxAttempts: readCount(options.maxAttempts, 'Max Attempts', 3, 1000),
			retryDelayMs: readNumber(options.retryDelay, 'Retry Delay', 60) * 1000,
		},
	};
}
