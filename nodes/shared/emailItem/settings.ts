import { checkEncoding } from '../../mail/charset/encodingOption';
import type { FileFilter } from '../../mail/mailbox/fileFilter';
import type { MailFilter } from '../../mail/mailbox/filter';
import type { MailAction } from '../../mail/mailbox/mailbox';
import type { ParseOptions } from '../../mail/message';
import { readNamedFolder } from '../parameters/folderField';
import {
	type GetParameter,
	readChoice,
	readField,
	readList,
	readText,
	readWords,
} from '../parameters/readValue';
import { outputField } from './fields';
import { getManyOptions } from './optionFields';
import { readFilter } from './readFilter';
import { type DirectoryTarget, readDirectoryTarget } from './saveToDirectory';

export { DEFAULT_MAX_MESSAGE_KB } from './optionFields';

const OPTIONS = new Map(getManyOptions.map((field) => [field.name, field]));

export interface ReceiveSettings {
	output: 'table' | 'full' | 'compact';
	filter: MailFilter;
	parse: ParseOptions;
	maxBytes: number;
	headersOnly: boolean;
	onUnreadable: 'flag' | 'skip' | 'stop' | 'delete';
	addressOnly: boolean;
	headerList: string[];
	attachments: 'binary' | 'directory' | 'none';
	saveTo?: DirectoryTarget;
	fileFilter: FileFilter;
	itemPerAttachment: boolean;
	/** In characters for one email. Undefined unless Read Attachments is on. */
	maxAttachmentText?: number;
	includeRaw: boolean;
	trace: boolean;
}

/** Reads `output`, `filters` and `options`, and throws for a bad value before anything connects. */
export function readReceiveSettings(get: GetParameter, timezone: string): ReceiveSettings {
	const typed = get('options', {}) as Record<string, unknown>;
	const option = <T>(name: string): T => readField(OPTIONS.get(name)!, typed[name]);
	const output = readField<ReceiveSettings['output']>(outputField, get('output', ''));
	const isCompact = output === 'compact';
	const attachments = option<ReceiveSettings['attachments']>('attachments');
	const maxText = option<number>('maxAttachmentText') || Infinity;
	const encoding = readText(typed.encoding) || 'auto';
	checkEncoding(encoding);
	return {
		output,
		filter: readFilter(get('filters', {}) as Record<string, unknown>, timezone),
		parse: {
			encoding,
			preferMessageEncoding: option('preferMessageEncoding'),
			bodyType: isCompact ? 'text' : option('bodyType'),
			detailed: output !== 'table',
			compactLength: isCompact ? option('maxTextLength') : undefined,
			unpackAttachedMessages: option('unpackAttachedEmails'),
			embedImages: !isCompact && option('embedImages'),
		},
		maxBytes: option<number>('maxMessageKb') * 1024,
		headersOnly: option('headersOnly'),
		onUnreadable: option('onUnreadable'),
		addressOnly: option('addressOnly'),
		headerList: readList(typed.headerList, /[\s,;:、，]/),
		attachments,
		saveTo: attachments === 'directory' ? readDirectoryTarget(typed, timezone) : undefined,
		fileFilter: {
			names: readList(typed.attachmentNames),
			types: readWords(typed.attachmentTypes),
			minBytes: option<number>('minAttachmentKb') * 1024,
			maxBytes: option<number>('maxAttachmentKb') * 1024 || Infinity,
			skipInline: option('skipInlineImages'),
		},
		itemPerAttachment: option('itemPerAttachment'),
		maxAttachmentText: option('readAttachments') ? maxText : undefined,
		includeRaw: option('includeRaw'),
		trace: option('trace'),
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
