import type { IExecuteFunctions } from 'n8n-workflow';

/**
 * By an item's `id`, the key of the delivery that brought the email into this execution. Every
 * attempt of one delivery has the same key, and a new flagging has another. Mailroom Trigger fills
 * it, and n8n keeps it through a Wait and a manual Retry.
 */
export function deliveryKeys(host: IExecuteFunctions): Record<string, string> {
	return (host.getContext('flow').mailroomDeliveries ??= {}) as Record<string, string>;
}
