import type { INodeProperties } from 'n8n-workflow';

import { afterReceiveFields, outputField } from '../../../shared/emailItem/fields';
import { filtersField } from '../../../shared/emailItem/filterFields';
import { receiveOptions } from '../../../shared/emailItem/optionFields';
import { optionsField } from '../../../shared/parameters/fields';
import { switchField } from '../../../shared/parameters/plainFields';
import { mailboxFolderFields } from '../../../shared/parameters/folderField';

export const orderField: INodeProperties = {
	displayName: 'Order',
	name: 'order',
	type: 'options',
	default: 'oldest',
	description: 'By arrival in the mailbox',
	options: [
		{ name: 'Oldest First', value: 'oldest' },
		{ name: 'Newest First', value: 'newest' },
	],
};

const headersOnlyOption = switchField('headersOnly', 'Headers Only', {
	description: 'Whether to list emails without downloading their bodies and attachments',
});

/** The fields of Get Many and Wait, with the operation's `own` limits and order. */
export function receivingFields(own: INodeProperties[]): INodeProperties[] {
	return [
		...mailboxFolderFields(),
		...own,
		...afterReceiveFields('afterReceive', 'After Receiving'),
		outputField,
		filtersField,
		optionsField([headersOnlyOption, ...receiveOptions]),
	];
}
