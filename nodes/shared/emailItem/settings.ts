import { isAbsolute, resolve } from 'node:path';

import { checkEncoding } from '../../mail/charset/encodingOption';
import { MailError } from '../../mail/errors';
import type { FileFilter } from '../../mail/mailbox/fileFilter';
import type { MailFilter } from '../../mail/mailbox/filter';
import type { MailAction } from '../../mail/mailbox/mailbox';
import { BODY_TYPES, type ParseOptions } from '../../mail/message';
import { readNamedFolder } from '../parameters/folderField';
import {
	expandHome,
	type GetParameter,
	readChoice,
	readList,
	readNumber,
	readSwitch,
	readText,
	readWords,
} from '../parameters/readValue';
import { type FilePath, readFilePath } from './filePath';
import { readFilter } from './readFilter';

export const DEFAULT_MAX_MESSAGE_KB = 51_200;
export const DEFAULT_MAX_TEXT_LENGTH = 1000;
export const DEFAULT_MAX_ATTACHMENT_TEXT = 100_000;

export interface DirectoryTarget {
	type: 'directory';
	directory: string;
	filePath: FilePath;
	onNameClash: 'number' | 'overwrite';
}

export interface ReceiveSettings {
	output: 'table' | 'full' | 'compact';
	filter: MailFilter;
	parse: ParseOptions;
	maxBytes: number;
	headersOnly: boolean;
	onUnreadable: 'flag' | 'skip' | 'stop' | 'delete';
	addressOnly: boolean;
	headerList: string[];
	attachments: { type: 'binary' | 'none' } | DirectoryTarget;
	fileFilter: FileFilter;
	itemPerAttachment: boolean;
	/** In characters for one email. Undefined unless Read Attachments is on. */
	maxAttachmentText?: number;
	includeRaw: boolean;
	trace: boolean;
}

type Collection = Record<string, unknown>;

function readAttachmentTarget(
	options: Collection,
	timezone: string,
): ReceiveSettings['attachments'] {
	const type = readChoice(options.attachments, 'Attachments', ['binary', 'directory', 'none']);
	if (type !== 'directory') return { type };
	const directory = expandHome(readText(options.directory));
	if (!isAbsolute(directory)) {
		throw new MailError('INVALID_SETTING', "Saving attachments needs a full path in 'Directory'", {
			advice: "Add the option 'Directory', with a path such as ~/.n8n-files/mail.",
		});
	}
	const onNameClash = readChoice(options.onNameClash, 'On Name Clash', ['number', 'overwrite']);
	const filePath = readFilePath(readText(options.filePath), timezone);
	return { type, directory: resolve(directory), filePath, onNameClash };
}

function readFileFilter(options: Collection): FileFilter {
	return {
		names: readList(options.attachmentNames),
		types: readWords(options.attachmentTypes),
		minBytes: readNumber(options.minAttachmentKb, 'Min Attachment Size (KB)', 0) * 1024,
		maxBytes: readNumber(options.maxAttachmentKb, 'Max Attachment Size (KB)', 0) * 1024 || Infinity,
		skipInline: readSwitch(options.skipInlineImages, 'Skip Inline Images'),
	};
}

function readMaxAttachmentText(options: Collection): number | undefined {
	if (!readSwitch(options.readAttachments, 'Read Attachments')) return undefined;
	const label = 'Max Attachment Text';
	return readNumber(options.maxAttachmentText, label, DEFAULT_MAX_ATTACHMENT_TEXT) || Infinity;
}

function readParseOptions(options: Collection, output: ReceiveSettings['output']): ParseOptions {
	const encoding = readText(options.encoding) || 'auto';
	checkEncoding(encoding);
	const isCompact = output === 'compact';
	const maxLength = readNumber(options.maxTextLength, 'Max Text Length', DEFAULT_MAX_TEXT_LENGTH);
	return {
		encoding,
		preferMessageEncoding: readSwitch(
			options.preferMessageEncoding,
			'Prefer Declared Encoding',
			true,
		),
		bodyType: isCompact ? 'text' : readChoice(options.bodyType, 'Body Type', BODY_TYPES),
		detailed: output !== 'table',
		compactLength: isCompact ? maxLength : undefined,
		unpackAttachedMessages: readSwitch(options.unpackAttachedEmails, 'Unpack Attached Emails'),
		embedImages: !isCompact && readSwitch(options.embedImages, 'Embed Images in HTML'),
	};
}

/** Reads `output`, `filters` and `options`, and throws for a bad value before anything connects. */
export function readReceiveSettings(get: GetParameter, timezone: string): ReceiveSettings {
	const options = get('options', {}) as Collection;
	const output = readChoice(get('output', 'table'), 'Output', ['table', 'full', 'compact']);
	const maxKb = readNumber(options.maxMessageKb, 'Max Email Size (KB)', DEFAULT_MAX_MESSAGE_KB, 1);
	const policies = ['flag', 'skip', 'stop', 'delete'] as const;
	return {
		output,
		filter: readFilter(get('filters', {}) as Collection, timezone),
		parse: readParseOptions(options, output),
		maxBytes: maxKb * 1024,
		headersOnly: readSwitch(options.headersOnly, 'Headers Only'),
		onUnreadable: readChoice(options.onUnreadable, 'On Unreadable Email', policies),
		addressOnly: readSwitch(options.addressOnly, 'Address Only'),
		headerList: readList(options.headerList, /[\s,;:、，]/),
		attachments: readAttachmentTarget(options, timezone),
		fileFilter: readFileFilter(options),
		itemPerAttachment: readSwitch(options.itemPerAttachment, 'One Item per Attachment'),
		maxAttachmentText: readMaxAttachmentText(options),
		includeRaw: readSwitch(options.includeRaw, 'Include Original'),
		trace: readSwitch(options.trace, 'Trace Protocol'),
	};
}

/** Reads the parameter `name` of `afterReceiveFields`. Leaving mail as it is gives no action. */
export function readAction(get: GetParameter, name: string): MailAction | undefined {
	const choices = ['leave', 'markRead', 'markUnread', 'markDeleted', 'move', 'delete'] as const;
	const type = readChoice(get(name, 'leave'), name, choices);
	if (type === 'leave') return undefined;
	if (type !== 'move') return { type };
	return { type, folder: readNamedFolder(get('moveTo', ''), 'Move To') };
}
