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

export interface DirectoryTarget {
	type: 'directory';
	directory: string;
	filePath: FilePath;
	onNameClash: 'number' | 'overwrite';
}

export interface ReceiveSettings {
	output: 'table' | 'full' | 'compact';
	/** Of a compact item's `message`. 0 is no limit. */
	maxTextLength: number;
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

function readParseOptions(options: Collection, output: ReceiveSettings['output']): ParseOptions {
	const encoding = readText(options.encoding) || 'auto';
	checkEncoding(encoding);
	return {
		encoding,
		preferMessageEncoding: readSwitch(
			options.preferMessageEncoding,
			'Prefer Declared Encoding',
			true,
		),
		bodyType: readChoice(options.bodyType, 'Body Type', BODY_TYPES),
		detailed: output !== 'table',
		compact: output === 'compact',
		unpackAttachedMessages: readSwitch(options.unpackAttachedEmails, 'Unpack Attached Emails'),
		embedImages: readSwitch(options.embedImages, 'Embed Images in HTML'),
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
		maxTextLength: readNumber(options.maxTextLength, 'Max Text Length', DEFAULT_MAX_TEXT_LENGTH, 0),
		maxBytes: maxKb * 1024,
		headersOnly: readSwitch(options.headersOnly, 'Headers Only'),
		onUnreadable: readChoice(options.onUnreadable, 'On Unreadable Email', policies),
		addressOnly: readSwitch(options.addressOnly, 'Address Only'),
		headerList: readList(options.headerList, /[\s,;:、，]/),
		attachments: readAttachmentTarget(options, timezone),
		fileFilter: readFileFilter(options),
		itemPerAttachment: readSwitch(options.itemPerAttachment, 'One Item per Attachment'),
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
