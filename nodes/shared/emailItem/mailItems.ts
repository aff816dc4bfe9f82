import { hash } from 'node:crypto';
import type {
	IBinaryData,
	IBinaryKeyData,
	IExecuteFunctions,
	INodeExecutionData,
} from 'n8n-workflow';
import pMap from 'p-map';

import { filterFiles } from '../../mail/mailbox/fileFilter';
import type { RawMail } from '../../mail/mailbox/rawMail';
import type { Message, MessageFile } from '../../mail/message';
import {
	attachmentTextFields,
	readAttachments,
} from '../../mail/parse/attachmentText/attachmentText';
import { nameAfterSubject } from '../../mail/parse/content/file';
import { pathSegment } from './filePath';
import { BODY_PROPERTY, isForwarded, messageHash, missingBody } from './forAnswering';
import { itemJson, type ItemSource, provenanceOf, TABLE_FIELDS } from './itemJson';
import { fileNotSaved, saveToDirectory } from './saveToDirectory';
import type { ReceiveSettings } from './settings';

const FILES_AT_ONCE = 4;

type Helpers = IExecuteFunctions['helpers'];

interface StoredFile {
	file: MessageFile;
	data?: IBinaryData;
	path?: string;
}

async function storeBinary(helpers: Helpers, file: MessageFile): Promise<IBinaryData> {
	const { content, fileName, contentType, contentId } = file;
	const data = await helpers.prepareBinaryData(content, fileName, contentType);
	return contentId ? { ...data, contentId } : data;
}

async function storeFiles(
	helpers: Helpers,
	source: ItemSource,
	files: MessageFile[],
): Promise<StoredFile[]> {
	const { mail, message, settings } = source;
	const target = settings.attachments;
	if (files.length === 0 || target.type === 'none') return files.map((file) => ({ file }));
	if (target.type === 'directory') {
		const mailName = message.messageId || `no-id-${hash('sha256', mail.bytes).slice(0, 32)}`;
		const list = files.map((file) => ({
			path: target.filePath({ ...provenanceOf(file, source), fileName: file.fileName, mailName }),
			content: file.content,
		}));
		const paths = await saveToDirectory(helpers, target, list);
		return files.map((file, index) => ({ file, path: paths[index] }));
	}
	return await pMap(files, async (file) => ({ file, data: await storeBinary(helpers, file) }), {
		concurrency: FILES_AT_ONCE,
	});
}

/** The original and the body, where they are wanted. Each of the mail's items gets them. */
async function storeSources(host: IExecuteFunctions, source: ItemSource): Promise<IBinaryKeyData> {
	const { mail, message, settings } = source;
	const binary: IBinaryKeyData = {};
	const store = (content: Buffer, extension: string, type: string): Promise<IBinaryData> =>
		host.helpers.prepareBinaryData(
			content,
			pathSegment(nameAfterSubject(message.subject, extension)),
			type,
		);
	if (settings.includeRaw && !mail.incomplete) {
		binary.raw = await store(mail.bytes, 'eml', 'message/rfc822');
	}
	const body = missingBody(host, message, settings);
	if (body) {
		const { content, contentType } = body;
		const data = await store(
			Buffer.from(content),
			contentType === 'text/html' ? 'html' : 'txt',
			contentType,
		);
		if (settings.output === 'compact') {
			for (const name of ['cc', 'replyTo', 'references'] as const) {
				data[name] = TABLE_FIELDS[name](source) as string;
			}
		}
		binary[BODY_PROPERTY] = data;
	}
	return binary;
}

/** The images that a later Forward shows in the HTML, whether or not the options keep them as files. */
async function storeInlineImages(
	host: IExecuteFunctions,
	{ files }: Message,
	stored: StoredFile[],
): Promise<IBinaryData[]> {
	if (!isForwarded(host)) return [];
	const binaries = new Map(stored.map(({ file, data }) => [file, data]));
	return await pMap(
		files.filter(({ inline, contentId, origin }) => inline && contentId && !origin),
		async (file) => binaries.get(file) ?? (await storeBinary(host.helpers, file)),
		{ concurrency: FILES_AT_ONCE },
	);
}

/** Stores one mail's files and gives its items: at least one, so that no mail goes unseen. */
export async function mailItems(
	host: IExecuteFunctions,
	mail: RawMail,
	message: Message,
	settings: ReceiveSettings,
): Promise<INodeExecutionData[]> {
	const { kept, skipped } = filterFiles(message.files, settings.fileFilter);
	const source: ItemSource = { mail, message, settings, files: [], skippedFiles: skipped };
	const notSaved = (error: unknown): never => {
		throw fileNotSaved(error);
	};
	const [stored, sources] = await Promise.all([
		storeFiles(host.helpers, source, kept),
		storeSources(host, source),
	]).catch(notSaved);
	const images = await storeInlineImages(host, message, stored).catch(notSaved);
	const texts =
		settings.maxAttachmentText &&
		(await readAttachments(
			kept,
			settings.maxAttachmentText,
			settings.parse,
			host.getExecutionCancelSignal(),
		));

	const split = settings.itemPerAttachment && stored.length > 0;
	return (split ? stored.map((file) => [file]) : [stored]).map((group) => {
		const binary: IBinaryKeyData = {};
		const files = group.map(({ file, data, path = '' }, index) => {
			const binaryProperty = data ? `attachment_${index}` : '';
			if (data) binary[binaryProperty] = data;
			return { ...file, binaryProperty, path };
		});
		const attached = new Set(Object.values(binary));
		for (const [index, data] of images.filter((data) => !attached.has(data)).entries()) {
			binary[`inline_${index}`] = { ...data };
		}
		for (const [name, data] of Object.entries(sources)) binary[name] = { ...data };
		const json = itemJson({ ...source, files });
		if (texts) {
			Object.assign(json, attachmentTextFields(group.flatMap(({ file }) => texts.get(file) ?? [])));
		}
		if (binary[BODY_PROPERTY]) binary[BODY_PROPERTY].messageHash = messageHash(json.message);
		return Object.keys(binary).length > 0 ? { json, binary } : { json };
	});
}
